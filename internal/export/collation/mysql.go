package collation

import "strings"

// MySQL returns the MySQL or MariaDB collation of that name.
func MySQL(name string) Collation {
	if !strings.HasSuffix(name, "_ci") {
		return Collation{}
	}
	c := named(name)
	c.Covered = name == "utf8mb4_general_ci" || name == "utf8mb4_unicode_ci"
	return c
}
