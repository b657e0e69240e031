//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hongbao/internal/testbed"
)

// Each script loads the completion as the help says, and has its shell's own machinery complete the line in $1.
var completeIn = map[string]string{
	"bash": `source <(hongbao completion bash); spec=($(complete -p hongbao))
		COMP_LINE=$1 COMP_POINT=${#1} eval "${spec[-2]}"`,
	"fish": `hongbao completion fish | source; complete --do-complete $argv[1]`,
	"zsh": `zmodload zsh/zpty; zpty shell zsh -f -i
		zpty -w shell 'autoload -U compinit; compinit -u -D; source <(hongbao completion zsh)'
		zpty -w shell 'hongbao() { echo "<" $@ ">" }'
		zpty -w shell "$1"$'\t'; zpty -r -m shell typed '*< [a-z]* >*'; echo $typed`,
}

func TestShellsCompleteCommandsFlagsAndValues(t *testing.T) {
	t.Parallel()
	path := "PATH=" + filepath.Dir(testbed.Binary(t)) + ":" + os.Getenv("PATH")
	for shell, script := range completeIn {
		t.Run(shell, func(t *testing.T) {
			_, err := exec.LookPath(shell)
			testbed.Need(t, err)
			for line, want := range map[string]string{
				"hongbao loa": "loadgen", "hongbao loadgen --cha": "--chaos",
				"hongbao loadgen --split dou": "double-mean",
				"hongbao lesson froz":         "frozen-holder", "hongbao lesson --strategy zk-q": "zk-queue",
			} {
				args := []string{"-c", script, shell, line}
				if shell == "fish" {
					args = slices.Delete(args, 2, 3) // it has no $0
				}
				run := exec.CommandContext(t.Context(), shell, args...)
				run.Env = append(os.Environ(), path, "HOME="+t.TempDir(), "TERM=dumb")
				if output, err := run.CombinedOutput(); !slices.Contains(strings.Fields(string(output)), want) {
					t.Errorf("%q gave %q, %v", line, output, err)
				}
			}
		})
	}
}
