package cluster

import (
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// silentAfter is how long a leader goes without hearing from a member before Census counts it as silent.
const silentAfter = 5 * time.Second

// Census counts the members by role, without asking them. Only a leader can
// tell how many are silent: on any other node that is zero.
func (l *Log[R]) Census() (roles map[pb.Role]int, silent int) {
	roles = map[pb.Role]int{}
	for _, member := range l.membership.Load().GetMembers() {
		roles[roleOf(member)]++
		if id := member.GetId(); l.Leading() && id != l.config.ID && (id == 0 || l.Silent(id, silentAfter)) {
			silent++
		}
	}
	return roles, silent
}
