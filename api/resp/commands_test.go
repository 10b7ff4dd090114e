package resp

import (
	"fmt"
	"strings"
	"testing"
)

// redisBloom holds what RedisBloom 8.8 replies.
const redisBloom = `
BF.RESERVE f 0.000001 1000 => +OK
bf.reserve f 0.000001 1000 => -ERR item exists
BF.RESERVE f 0.1 5 => -ERR item exists
BF.EXISTS f a => :0
BF.ADD f a => :1
BF.ADD f a => :0
BF.EXISTS f a => :1
BF.MEXISTS f a => *1|:1
BF.MEXISTS f b a c => *3|:0|:1|:0
BF.MADD f b a b => *3|:1|:0|:0
BF.INSERT f NOCREATE CAPACITY 5 ERROR 0.5 EXPANSION 4 NONSCALING ITEMS items b => *2|:1|:0
BF.CARD f => :3
BF.INFO f ITEMS => *1|:3
BF.INFO f capacity => *1|:1000
BF.INFO f filters => *1|:1
BF.INFO f expansion => *1|:2
BF.INFO f bits => -Invalid information value
BF.INFO g => -ERR not found
BF.INSERT g NOCREATE ITEMS a => -ERR not found
EXISTS f g f => :2
DEL g f f => :1
EXISTS f => :0
BF.RESERVE f 0.9 10 EXPANSION 0 NONSCALING => +OK
BF.RESERVE g x 10 => -ERR bad error rate
BF.RESERVE g nan 10 => -ERR bad error rate
BF.RESERVE g 0 10 => -ERR error rate must be in the range (0.000000, 1.000000)
BF.RESERVE g 1 10 => -ERR error rate must be in the range (0.000000, 1.000000)
BF.RESERVE g .1 007 => -ERR bad capacity
BF.RESERVE g .1 0 => -ERR capacity must be in the range [1, 1073741824]
BF.RESERVE g .1 1073741825 => -ERR capacity must be in the range [1, 1073741824]
BF.RESERVE g .1 10 EXPANSION => -ERR no expansion
BF.RESERVE g .1 10 EXPANSION x => -ERR bad expansion
BF.RESERVE g .1 10 EXPANSION 32769 => -ERR expansion must be in the range [0, 32768]
BF.RESERVE g .1 10 NONSCALING EXPANSION 2 => -Nonscaling filters cannot expand
BF.RESERVE g .1 => -ERR wrong number of arguments for 'bf.reserve' command
BF.INSERT f ERROR 2 ITEMS a => -Bad error rate
BF.INSERT f CAPACITY 0 ITEMS a => -Bad capacity
BF.INSERT f EXPANSION -1 ITEMS a => -Bad expansion
BF.INSERT f a b => -Unknown argument received
BF.INSERT f NOCREATE a => -Unknown argument received
BF.INSERT f NOCREATE ITEMS => -ERR wrong number of arguments for 'bf.insert' command
BF.ADD f a b => -ERR wrong number of arguments for 'bf.add' command
BF.MEXISTS f => -ERR wrong number of arguments for 'bf.mexists' command
PING => +PONG
PING a => $1|a
ECHO abc => $3|abc
SELECT 0 => +OK
SELECT 99 => -ERR DB index is out of range
SELECT x => -ERR value is not an integer or out of range
AUTH x => -ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?
AUTH default x => +OK
AUTH bob x => -WRONGPASS invalid username-password pair or user is disabled.
AUTH a b c => -ERR syntax error
HELLO 4 => -NOPROTO unsupported protocol version
HELLO x => -ERR Protocol version is not an integer or out of range
HELLO 3 AUTH bob x => -WRONGPASS invalid username-password pair or user is disabled.
HELLO 3 AUTH x => -ERR Syntax error in HELLO option 'AUTH'
CLIENT GETNAME => $-1
CLIENT SETNAME shop => +OK
CLIENT GETNAME => $4|shop
CLIENT SETNAME é => -ERR Client names cannot contain spaces, newlines or special characters.
CLIENT SETINFO lib-name x => +OK
CLIENT maint_notifications on => -ERR unknown subcommand 'maint_notifications'. Try CLIENT HELP.
CONFIG GET nothing => *0
INFO cluster => $30|# Cluster|cluster_enabled:0|
nope => -ERR unknown command 'nope'
QUIT => +OK`

// redisBloomUnknown is what it replies about filters that do not exist.
const redisBloomUnknown = `
BF.EXISTS f a => :0
BF.MEXISTS f a b => *2|:0|:0
BF.CARD f => :0
BF.INSERT f NOCREATE ITEMS a => -ERR not found
BF.ADD f a => :1
BF.INSERT g CAPACITY 5000 ITEMS a => *1|:1
BF.INSERT f NOCREATE ITEMS a => *1|:0
BF.MADD g a b => *2|:0|:1
BF.EXISTS f a => :1
BF.EXISTS h a => :0
BF.EXISTS g b => :1
BF.INFO f CAPACITY => *1|:100
BF.INFO g CAPACITY => *1|:5000`

const hello = "$6|server|$8|bloomery|$7|version|$5|8.0.0|$5|proto|:%d|$2|id|:1|$4|mode|$10|standalone|$4|role|$6|master|$7|modules|*0"

var resp3 = `
HELLO 3 AUTH default x SETNAME shop => %7|` + fmt.Sprintf(hello, 3) + `
BF.RESERVE f 0.000001 1000 => +OK
BF.ADD f a => #t
BF.MADD f a b => *2|#f|#t
BF.INSERT f ITEMS c => *1|#t
BF.EXISTS f z => #f
BF.MEXISTS f a z => *2|#t|#f
BF.CARD f => :3
BF.INFO f items => %1|+Number of items inserted|:3
CONFIG GET nothing => %0
INFO cluster => =34|txt:# Cluster|cluster_enabled:0|
HELLO 2 => *14|` + fmt.Sprintf(hello, 2) + `
BF.EXISTS f a => :1`

const unknown = `-ERR not found: there is no filter named "g": create it with BF.RESERVE, or start the server with --resp-compat`

// own is where the replies are Bloomery's.
const own = `
BF.RESERVE f 0.000001 2 NONSCALING => +OK
BF.ADD f a => :1
BF.ADD g a => ` + unknown + `
BF.INSERT g CAPACITY 10 ITEMS a => ` + unknown + `
BF.MADD f b c d => *3|:1|:1|:1
BF.EXISTS f d => :1
BF.MEXISTS g a b => ` + unknown + `
BF.EXISTS g a => ` + unknown + `
BF.EXISTS f z => :0
BF.CARD g => ` + unknown + `
EXISTS g => :0
COMMAND => *0`

func TestReplies(t *testing.T) {
	for name, script := range map[string]string{"RedisBloom": redisBloom, "compat": redisBloomUnknown, "RESP3": resp3, "own": own} {
		for _, pipelined := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s pipelined=%t", name, pipelined), func(t *testing.T) {
				start(t, func(s *Server) { s.compat = name == "compat" }).dial().play(script, pipelined)
			})
		}
	}
}

func TestInfoListsEveryField(t *testing.T) {
	s := start(t, compat)
	c := s.dial()
	c.play("BF.ADD f a => :1", false)
	info, err := s.node.Get(t.Context(), "f")
	if err != nil || info.GetSettings().GetErrorRate() != 0.01 {
		t.Fatal(info, err)
	}
	c.play(fmt.Sprintf("BF.INFO f => *10|+Capacity|:100|+Size|:%d|+Number of filters|:1|+Number of items inserted|:1|+Expansion rate|:2", info.GetMemoryBytes()), false)
}

func TestUnprovenIsOne(t *testing.T) {
	n := newNode(t)
	c := serve(t, n, compat).dial()
	c.play(`
BF.MEXISTS f a b => *2|:1|:1
BF.ADD f a => -TRYAGAIN the server is starting or stopping: try again in a moment
INFO persistence => $26|# Persistence|loading:1|`, true)

	load(t, n)
	c.play("BF.RESERVE f 0.01 100 => +OK\nBF.EXISTS f a => :0", false)
	if _, err := n.Pause(t.Context(), "f", ""); err != nil {
		t.Fatal(err)
	}
	c.play("BF.EXISTS f a => :1", false)
}

func TestABadKeyFailsOnlyItsCommand(t *testing.T) {
	const tooLong = "-ERR key 1: key too long: 65537 bytes, and the limit is 65536 (64 KiB); use a digest of it as the key"
	longest := strings.Repeat("x", 64<<10)
	start(t).dial().play(strings.Join([]string{
		"BF.RESERVE f 0.000001 100 => +OK",
		"BF.ADD f " + longest + " => :1", "BF.ADD f x" + longest + " => " + tooLong, "BF.ADD f a => :1",
		"BF.EXISTS f a => :1", "BF.EXISTS f x" + longest + " => " + tooLong, "BF.EXISTS f b => :0", "BF.EXISTS f " + longest + " => :1",
	}, "\n"), true)
}

func TestPipelinedAddsShareAnEntry(t *testing.T) {
	s := start(t)
	c := s.dial()
	c.play("BF.RESERVE f 0.000000001 1000 => +OK", false)
	before, _, _ := s.node.Digest()
	var script string
	for i := range 100 {
		script += fmt.Sprintf("BF.ADD f %d => :1\n", i)
	}
	c.play(script, true)
	if after, _, err := s.node.Digest(); err != nil || after-before > 3 {
		t.Errorf("100 adds took %d entries of the log: %v", after-before, err)
	}
}

func TestTextStaysText(t *testing.T) {
	c := start(t).dial()
	c.send(encode("a\r\n+OK", "b\r\n+OK") + encode("PING"))
	c.want("-ERR unknown command 'a  +OK', with args beginning with: 'b  +OK' |+PONG")
}
