package main

import (
	"regexp"
	"strings"
	"unsafe"
)

// passwords match the one in an address such as redis://user:password@host, and in PostgreSQL's password=.
var passwords = []*regexp.Regexp{
	regexp.MustCompile(`^(?:--[a-z]+=)?(?:[a-z]+://)?[^:@/ ]*:(.+)@[^@]+$`),
	regexp.MustCompile(`\bpassword *= *('(?:\\.|[^'])*'|[^& ]+)`),
}

// hidePasswords returns a copy of the arguments, and blots out the passwords in the
// originals, which are the very memory that the process list shows. It stops at "--".
func hidePasswords(args []string) []string {
	copies := make([]string, len(args))
	for i, arg := range args {
		copies[i] = strings.Clone(arg)
	}
	for _, arg := range args {
		if arg == "--" {
			break
		}
		for _, password := range passwords {
			if found := password.FindStringSubmatchIndex(arg); found != nil {
				secret := unsafe.Slice(unsafe.StringData(arg), len(arg))[found[2]:found[3]]
				copy(secret, strings.Repeat("x", len(secret)))
			}
		}
	}
	return copies
}
