package main

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/fatih/color"

	"hongbao/loadgen"
	"hongbao/loadgen/check"
)

// printReport ends loadgen and verify alike: its error carries the verdict's exit status.
func printReport(report *loadgen.Report, asJSON bool) (err error) {
	if asJSON {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	} else {
		err = report.WriteText(os.Stdout, !color.NoColor)
	}
	switch {
	case report.Verdict == check.Fail:
		return &exitError{exitBroken, err}
	case report.Verdict == check.Undecided && asJSON:
		return errors.Join(err, errors.New(report.Reason))
	case report.Verdict == check.Undecided:
		return &exitError{exitCannotRun, err}
	}
	return err
}
