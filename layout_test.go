package hongbao_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// imports lists, for each package that has more than a doc.go and tests, all that it imports, directly or not.
func imports(t *testing.T) map[string][]string {
	const format = `{{if ne (join .GoFiles "") "doc.go"}}{{.ImportPath}} {{join .Deps " "}}{{end}}`
	output, err := exec.Command("go", "list", "-f", format, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	found := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		if fields := strings.Fields(line); len(fields) > 0 {
			found[fields[0]] = fields[1:]
		}
	}
	return found
}

func TestImportsPointDownTheListInTheManual(t *testing.T) {
	manual, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)`").FindAllStringSubmatch(table, -1) {
		order = append(order, strings.TrimSuffix("hongbao/"+row[1], "/."))
	}
	packages := imports(t)
	for name, imported := range packages {
		row := slices.Index(order, name)
		if row < 0 {
			t.Errorf("the manual does not list %s", name)
		}
		for _, other := range order[:row+1] {
			if slices.Contains(imported, other) {
				t.Errorf("%s imports %s, which stands above it", name, other)
			}
		}
	}
	if len(order) != len(packages) {
		t.Errorf("the manual lists %d packages, and there are %d", len(order), len(packages))
	}
}

func TestTheProductLinksNoPartOfTheLab(t *testing.T) {
	product := regexp.MustCompile(`^hongbao/(envelope|lockclient|loadgen|web)\b`)
	lab := regexp.MustCompile(`^hongbao/internal/|/go-redis/|/pgx/`)
	for name, imported := range imports(t) {
		if i := slices.IndexFunc(imported, lab.MatchString); i >= 0 && product.MatchString(name) {
			t.Errorf("%s imports %s", name, imported[i])
		}
	}
}
