package cluster

import (
	"slices"
	"strings"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// changeIn returns the membership after an entry, and what Raft must be told, if
// anything. A change carries the whole new membership, and is void unless that
// follows the present one directly.
func changeIn(entry *raftpb.Entry, present *storage.Membership) (*storage.Membership, *raftpb.ConfChange) {
	if entry.GetType() != raftpb.EntryConfChange {
		return present, nil
	}
	change, next := new(raftpb.ConfChange), new(storage.Membership)
	if proto.Unmarshal(entry.GetData(), change) != nil || next.UnmarshalVT(change.GetContext()) != nil ||
		next.GetVersion() != present.GetVersion()+1 {
		return present, nil
	}
	return next, change
}

func findMember(m *storage.Membership, is func(*storage.Member) bool) *storage.Member {
	if i := slices.IndexFunc(m.GetMembers(), is); i >= 0 {
		return m.GetMembers()[i]
	}
	return nil
}

func memberByID(m *storage.Membership, id uint64) *storage.Member {
	return findMember(m, func(member *storage.Member) bool { return id != 0 && member.GetId() == id })
}

func memberByName(m *storage.Membership, name string) *storage.Member {
	return findMember(m, func(member *storage.Member) bool { return member.GetName() == name })
}

// others returns the nodes beside self, without the places that await one.
func others(m *storage.Membership, self uint64) []*storage.Member {
	return slices.DeleteFunc(slices.Clone(m.GetMembers()), func(member *storage.Member) bool {
		return member.GetId() == 0 || member.GetId() == self
	})
}

func isAlone(m *storage.Membership, self uint64) bool {
	return memberByID(m, self) != nil && len(others(m, self)) == 0
}

func confStateOf(m *storage.Membership) *raftpb.ConfState {
	state := &raftpb.ConfState{AutoLeave: new(false)}
	for _, member := range m.GetMembers() {
		if member.GetVoter() {
			state.Voters = append(state.Voters, member.GetId())
		} else if member.GetId() != 0 {
			state.Learners = append(state.Learners, member.GetId())
		}
	}
	return state
}

func roleOf(member *storage.Member) pb.Role {
	switch {
	case member.GetId() == 0:
		return pb.Role_ROLE_AWAITED
	case member.GetVoter():
		return pb.Role_ROLE_VOTER
	case member.GetReplica():
		return pb.Role_ROLE_REPLICA
	default:
		return pb.Role_ROLE_LEARNER
	}
}

func describe(m *storage.Membership) string {
	var parts []string
	for _, member := range m.GetMembers() {
		parts = append(parts, member.GetName()+":"+wire.Name(roleOf(member)))
	}
	return strings.Join(parts, " ")
}
