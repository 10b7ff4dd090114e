//go:build e2e

package export_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomery-dev/bloomery/internal/export/dbtest"
)

// fixture is a table of awkward values: id, notes, k (text), bin (binary) and uid. Its last row is all NULL but id.
type fixture struct {
	notes, text, binary, uuids, ids []string
}

func newFixture(seed uint64) fixture {
	const rows = 3000
	rng := rand.New(rand.NewPCG(seed, 0))
	f := fixture{notes: awkwardKeys(rng, rows), text: awkwardKeys(rng, rows)}
	for i := range rows {
		raw := make([]byte, 1+rng.IntN(12))
		for j := range raw {
			raw[j] = byte(rng.Uint32())
		}
		h := fmt.Sprintf("%016x%016x", rng.Uint64(), rng.Uint64())
		f.binary = append(f.binary, hex.EncodeToString(raw))
		f.uuids = append(f.uuids, h[:8]+"-"+h[8:12]+"-4"+h[13:16]+"-a"+h[17:20]+"-"+h[20:])
		f.ids = append(f.ids, strconv.FormatInt(int64(rng.Uint64()>>12<<12)+int64(i), 10))
	}
	f.ids = append(f.ids, "0")
	return f
}

// inserts returns the rows as SQL, given how to write text and binary data from hex.
func (f fixture) inserts(text, binary string) string {
	var b strings.Builder
	b.WriteString("INSERT INTO t (id, notes, k, bin, uid) VALUES ")
	for i := range f.text {
		fmt.Fprintf(&b, "(%s,"+text+","+text+","+binary+",'%s'),", f.ids[i], hex.EncodeToString([]byte(f.notes[i])), hex.EncodeToString([]byte(f.text[i])), f.binary[i], f.uuids[i])
	}
	return b.String() + "(0,NULL,NULL,NULL,NULL);\n"
}

// checkTyped reads every column of a source that declares its types.
func (f fixture) checkTyped(t *testing.T, source string, flags ...string) {
	t.Helper()
	for column, want := range map[string][]string{"id": f.ids, "k": f.text, "bin": f.binary, "uid": f.uuids} {
		res := read(t, source, slices.Concat(flags, []string{"--column", column})...)
		if res.wantKeys(t, want...); res.Rows != uint64(len(f.ids)) {
			t.Errorf("column %s has %d rows, want %d", column, res.Rows, len(f.ids))
		}
	}
}

// checkDump reads a dump whole, and then cut off at a few places.
func (f fixture) checkDump(t *testing.T, dump []byte) {
	t.Helper()
	f.checkTyped(t, writeFile(t, "dump.sql", string(dump)), "--table", "t")
	for i := 1; i < 8; i++ {
		readBytes(t, dump[:len(dump)*i/8], "--table", "t", "--column", "id").wantRefusal(t, "cut off")
	}
}

// checkUntyped reads a file without flags, which must give the keys or name the format that does.
func checkUntyped(t *testing.T, data []byte, column, format string, want []string) {
	t.Helper()
	if res := readBytes(t, data, "--column", column); res.err == nil {
		res.wantKeys(t, want...)
	} else {
		t.Log(res.err)
		res.wantRefusal(t, format)
	}
	readBytes(t, data, "--column", column, "--format", format).wantKeys(t, want...)
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	db, f := dbtest.StartPostgres(t), newFixture(1)
	db.Exec(t, `CREATE TABLE t (id bigint, twice numeric GENERATED ALWAYS AS (id * 2.0) STORED, notes text, k text, bin bytea, uid uuid, tags int[] DEFAULT '{1,2}');
		CREATE TABLE log (id int);
		CREATE FUNCTION decoy() RETURNS void LANGUAGE sql BEGIN ATOMIC INSERT INTO t (id) VALUES (1); INSERT INTO t (id) VALUES (2); END;
		CREATE FUNCTION decoy2() RETURNS void LANGUAGE plpgsql AS $x$ BEGIN PERFORM '$$'; INSERT INTO public.t (id) VALUES (3); END $x$;
		CREATE RULE decoy AS ON DELETE TO log DO (INSERT INTO t (id) VALUES (4); INSERT INTO t (id) VALUES (5));
		CREATE TABLE parted (id int, code char(6), price real) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10) PARTITION BY LIST (id);
		CREATE TABLE lowest PARTITION OF low DEFAULT;
		CREATE TABLE high (price real, code char(6), id int);
		ALTER TABLE parted ATTACH PARTITION high DEFAULT;
		INSERT INTO parted VALUES (1, 'a', 1), (20, 'b c', 2);
		CREATE TABLE animal (id int); CREATE TABLE dog (breed text) INHERITS (animal);
		INSERT INTO animal VALUES (1); INSERT INTO dog VALUES (2, 'pug');
		CREATE SCHEMA "odd.schema"; CREATE TABLE "odd.schema"."x""; DROP TABLE t; --" ("a ""b" text);
		INSERT INTO "odd.schema"."x""; DROP TABLE t; --" VALUES ('odd');
		`+f.inserts(`convert_from('\x%s','UTF8')`, `'\x%s'`))

	checkSchema := func(t *testing.T, source string) {
		read(t, source, "--table", "parted", "--column", "id,code").wantKeys(t, "1:a", "20:b c")
		read(t, source, "--table", "parted", "--column", "price").wantRefusal(t, "floating-point")
		read(t, source, "--table", "ANIMAL").wantKeys(t, "1", "2")
		read(t, source, "--table", `x"; DROP TABLE t; --`).wantKeys(t, "odd")
		read(t, source, "--table", "public.log").wantKeys(t)
		read(t, source, "--table", "nope").wantRefusal(t, "public.parted")
		read(t, source, "--table", "t", "--column", "nope").wantRefusal(t, `"notes"`)
	}
	for _, args := range [][]string{{}, {"--inserts"}, {"--column-inserts", "--on-conflict-do-nothing"}, {"--rows-per-insert=7"},
		{"--create", "--clean", "--quote-all-identifiers", "--verbose"}, {"--load-via-partition-root"}} {
		t.Run("pg_dump "+strings.Join(args, " "), func(t *testing.T) {
			dump := db.Output(t, "pg_dump", args...)
			f.checkDump(t, dump)
			checkSchema(t, writeFile(t, "dump.sql", string(dump)))
		})
	}
	t.Run("other dumps", func(t *testing.T) {
		f.checkDump(t, db.Output(t, "pg_dumpall"))
		archive := writeFile(t, "shop.dump", string(db.Output(t, "pg_dump", "-Fc")))
		read(t, archive).wantRefusal(t, "pg_restore -t TABLE -f -")
		f.checkDump(t, db.Output(t, "pg_restore", "-t", "t", "-f", "-", archive))
		readBytes(t, db.Output(t, "pg_dump", "-Ft")).wantRefusal(t, "pg_restore")
		readBytes(t, db.Output(t, "pg_dump", "--schema-only"), "--table", "t", "--column", "id").wantRefusal(t, "leaves out its rows")
		readBytes(t, db.Output(t, "pg_dump", "-t", "parted"), "--table", "parted", "--column", "id").wantRefusal(t, "none of its partitions")
		data := db.Output(t, "pg_dump", "--data-only", "-t", "t")
		readBytes(t, data, "--column", "k").wantKeys(t, f.text...)
		readBytes(t, data, "--column", "bin").wantRefusal(t, "--binary")
		readBytes(t, data, "--column", "bin", "--binary").wantKeys(t, f.binary...)
		cmd := db.Command(t, "pg_dump", "--inserts")
		cmd.Env = append(cmd.Env, "PGOPTIONS=-c standard_conforming_strings=off -c bytea_output=escape")
		old, err := cmd.Output()
		must(t, err)
		f.checkDump(t, old)
	})
	t.Run("psql", func(t *testing.T) {
		psql := func(args ...string) []byte { return db.Output(t, "psql", append([]string{"-X"}, args...)...) }
		const rows, object = "(SELECT id, notes, k FROM t)", "SELECT json_build_object('notes', notes, 'k', k) FROM t"
		checkUntyped(t, psql("-c", `\copy `+rows+" TO STDOUT CSV HEADER"), "k", "csv", f.text)
		checkUntyped(t, psql("-c", `\copy `+rows+" TO STDOUT CSV DELIMITER E'\t'"), "3", "csv", f.text)
		checkUntyped(t, psql("-c", `\copy `+rows+" TO STDOUT"), "3", "pg-copy", f.text)
		checkUntyped(t, psql("-c", `\copy (SELECT k FROM t) TO STDOUT`), "1", "pg-copy", f.text)
		checkUntyped(t, psql("-c", `\copy (SELECT k FROM t) TO STDOUT CSV HEADER`), "k", "csv", f.text)
		checkUntyped(t, psql("-Atc", object), "k", "json", f.text)
		checkUntyped(t, psql("-Atc", "SELECT json_agg(t) FROM t"), "k", "json", f.text)
		checkUntyped(t, psql("-c", `\copy (`+object+") TO STDOUT"), "k", "json-escaped", f.text)
		readBytes(t, psql("-Ac", "SELECT id, uid FROM t"), "--column", "id").wantKeys(t, f.ids...)
		readBytes(t, psql("-c", "SELECT id, uid FROM t"), "--column", "uid").wantKeys(t, f.uuids...)
		readBytes(t, psql("-c", "SELECT id, notes FROM t"), "--column", "id").wantKeys(t, f.ids...)
		readBytes(t, psql("-tc", "SELECT id FROM t")).wantRefusal(t, "--trim")
		readBytes(t, psql("-tc", "SELECT id FROM t"), "--trim").wantKeys(t, f.ids...)
	})
	t.Run("live", func(t *testing.T) {
		checkSchema(t, db.URL)
		checkLive(t, db, f)
		db.Exec(t, `CREATE USER limited PASSWORD 'pw'; GRANT SELECT ON t TO limited;
			ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY half ON t USING (id > 0)`)
		read(t, "postgres://limited:pw@"+db.Addr+"/shop", "--table", "t", "--column", "id").wantRefusal(t, "row-level security")
	})
	t.Run("large", func(t *testing.T) {
		checkLarge(t, db, "CREATE UNLOGGED TABLE big AS SELECT i::bigint AS id, md5(i::text) AS k FROM generate_series(1, %d) i")
	})
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	db, f := dbtest.StartMariaDB(t), newFixture(2)
	db.Exec(t, `CREATE TABLE t (id bigint, twice double AS (id * 2e0) VIRTUAL, notes text COMMENT 'it''s (a, b);', k varchar(200) COLLATE utf8mb4_unicode_ci, bin varbinary(16), uid uuid, KEY (k));
		CREATE TABLE log (id int(6) zerofill, code varchar(9) COLLATE utf8mb4_bin, flags bit(12)); INSERT INTO log VALUES (42, 'a', 258);
		CREATE VIEW v AS SELECT '*/; INSERT INTO t VALUES (1);' AS x;
		DELIMITER //
		CREATE TRIGGER decoy AFTER DELETE ON log FOR EACH ROW BEGIN /* it's */ INSERT INTO t (id) VALUES (1);
		INSERT INTO t (id) VALUES (2); END//
		CREATE PROCEDURE decoy() BEGIN SELECT 1; INSERT INTO t (id) VALUES (3); END//
		DELIMITER ;
		`+f.inserts("CONVERT(X'%s' USING utf8mb4)", "X'%s'"))

	checkSchema := func(t *testing.T, source string) {
		read(t, source, "--table", "shop.log", "--column", "id,code,flags").wantKeys(t, "42:a:0102")
		read(t, source, "--table", "t", "--column", "twice").wantRefusal(t, "floating-point")
		for _, c := range [][3]string{{"t", "k", "text-ci"}, {"t", "id", "integer"}, {"t", "uid", "uuid"}, {"log", "code", ""}} {
			if res := read(t, source, "--table", c[0], "--column", c[1]); res.err != nil || res.SuggestedKeyType != c[2] {
				t.Errorf("%v: suggested %q (%v)", c, res.SuggestedKeyType, res.err)
			}
		}
	}
	for _, args := range [][]string{{"--routines"}, {"--hex-blob", "--skip-extended-insert"}, {"--complete-insert", "--insert-ignore", "--no-autocommit"},
		{"--skip-comments", "--replace"}, {"--skip-quote-names"}, {"--compatible=ansi"}, {"--single-transaction", "--databases"}} {
		t.Run("mariadb-dump "+strings.Join(args, " "), func(t *testing.T) {
			dump := db.Output(t, "mariadb-dump", append(args, dbtest.Database)...)
			f.checkDump(t, dump)
			checkSchema(t, writeFile(t, "dump.sql", string(dump)))
		})
	}
	t.Run("other dumps", func(t *testing.T) {
		f.checkTyped(t, writeFile(t, "all.sql", string(db.Output(t, "mariadb-dump", "--all-databases"))), "--table", "shop.t")
		compact := writeFile(t, "compact.sql", string(db.Output(t, "mariadb-dump", "--compact", dbtest.Database, "t")))
		read(t, compact, "--column", "k").wantRefusal(t, "--allow-no-trailer")
		f.checkTyped(t, compact, "--allow-no-trailer")
		readBytes(t, db.Output(t, "mariadb-dump", "--no-create-info", dbtest.Database, "t"), "--column", "4").wantKeys(t, f.text...)
		readBytes(t, db.Output(t, "mariadb-dump", "--no-data", dbtest.Database, "t"), "--column", "k").wantRefusal(t, "leaves out its rows")
	})
	t.Run("text", func(t *testing.T) {
		batch := db.Output(t, "mariadb", "-B", dbtest.Database, "-e", "SELECT bin, notes, k FROM t WHERE id <> 0")
		checkUntyped(t, batch, "k", "mysql-batch", f.text)
		readBytes(t, batch, "--column", "bin", "--format", "mysql-batch", "--binary").wantKeys(t, f.binary...)
		for i, fields := range []string{"", `FIELDS TERMINATED BY ','`, `FIELDS TERMINATED BY ',' ENCLOSED BY '"'`, `FIELDS ENCLOSED BY '"'`,
			`FIELDS TERMINATED BY ';' OPTIONALLY ENCLOSED BY '"' LINES TERMINATED BY '\r\n'`} {
			path := filepath.Join(db.Dir, "out"+strconv.Itoa(i))
			db.Exec(t, "SELECT id, notes, bin, k FROM t INTO OUTFILE '"+path+"' "+fields)
			data, err := os.ReadFile(path)
			must(t, err)
			checkUntyped(t, data, "4", "mysql-outfile", f.text)
		}
		readBytes(t, db.Output(t, "mariadb", "-t", dbtest.Database, "-e", "SELECT uid, id FROM t"), "--column", "id").wantKeys(t, f.ids...)
	})
	t.Run("live", func(t *testing.T) {
		checkSchema(t, db.URL)
		db.Exec(t, "SET GLOBAL sql_select_limit = 10")
		checkLive(t, db, f)
		db.Exec(t, "SET GLOBAL sql_select_limit = DEFAULT")
	})
	t.Run("large", func(t *testing.T) {
		checkLarge(t, db, "CREATE TABLE big ENGINE=MyISAM AS SELECT seq AS id, md5(seq) AS k FROM seq_1_to_%d")
	})
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	path, f := filepath.Join(t.TempDir(), "shop.db"), newFixture(3)
	dbtest.SQLite(t, `CREATE TABLE t (id INTEGER, twice AS (id * 2), [notes], -- it's free text
			"k" TEXT CHECK (k <> 'a,b)'), bin BLOB, uid, UNIQUE (id));
		CREATE TABLE log (id INTEGER PRIMARY KEY AUTOINCREMENT, key, price); INSERT INTO log VALUES (7, 'a', 1e17);
		CREATE TRIGGER decoy AFTER DELETE ON log BEGIN SELECT CASE 1 WHEN 1 THEN 2 END;
		INSERT INTO t (id) VALUES (1); END;
		CREATE VIRTUAL TABLE search USING fts5(body); INSERT INTO search VALUES ('x');
		`+f.inserts("CAST(X'%s' AS TEXT)", "X'%s'"), path)
	for _, command := range []string{".dump", ".dump --preserve-rowids", ".dump --newlines", ".dump t"} {
		t.Run(command, func(t *testing.T) { f.checkDump(t, dbtest.SQLite(t, "", path, command)) })
	}
	dump := dbtest.SQLite(t, "", path, ".dump")
	readBytes(t, dump, "--table", "log", "--column", "key,id").wantKeys(t, "a:7")
	readBytes(t, dump, "--table", "log", "--column", "price").wantRefusal(t, "floating-point")
	readBytes(t, dump, "--table", "t", "--column", "twice").wantRefusal(t, "generated")
	const query = "SELECT id, notes, k FROM t"
	checkUntyped(t, dbtest.SQLite(t, "", "-csv", "-header", path, query), "k", "csv", f.text)
	checkUntyped(t, dbtest.SQLite(t, "", "-csv", path, query), "3", "csv", f.text)
	checkUntyped(t, dbtest.SQLite(t, "", "-json", path, query), "k", "json", f.text)
	readBytes(t, dbtest.SQLite(t, "", path, "SELECT id, uid FROM t"), "--column", "1").wantKeys(t, f.ids...)
	for _, mode := range []string{"-box", "-markdown"} {
		readBytes(t, dbtest.SQLite(t, "", mode, path, "SELECT id FROM t")).wantRefusal(t, "drawn for the screen")
	}
	readBytes(t, dbtest.SQLite(t, "", "-column", "-header", path, "SELECT id FROM t")).wantRefusal(t, "drawn for the screen")
	read(t, path).wantRefusal(t, ".dump")
}
