package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/releases"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// proofFlags ask that other clusters have tried a release first.
type proofFlags struct {
	selector string
	soak     time.Duration
}

func bindProof(cmd *cobra.Command) *proofFlags {
	f := &proofFlags{}
	cmd.Flags().StringVar(&f.selector, "proven-by", "", "Take as targets only releases that the clusters of this label `selector`, in any namespace, have run without new trouble.")
	cmd.Flags().DurationVar(&f.soak, "soak", 48*time.Hour, "With --proven-by, how long one of those clusters must have run the release.")
	beforeRun(cmd, func() error {
		switch _, err := labels.Parse(f.selector); {
		case err != nil:
			return fmt.Errorf("--proven-by: %w", err)
		case cmd.Flag("proven-by").Changed && strings.TrimSpace(f.selector) == "":
			return errors.New("--proven-by is empty")
		case cmd.Flag("soak").Changed && f.selector == "":
			return errors.New("--soak needs --proven-by")
		case f.soak < 0:
			return errors.New("--soak must be 0 or more")
		}
		return nil
	})
	return f
}

// gather returns nil if no proof is asked for. It looks in every namespace, since a cluster usually has one of its own,
// and a cluster that is missed may be the one in trouble.
func (f *proofFlags) gather(ctx context.Context, s *selected) (*releases.Proof, error) {
	if f.selector == "" {
		return nil, nil
	}
	selection := inventory.Selection{Selector: f.selector}
	found, err := s.hub.Find(ctx, selection)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--proven-by: %w", err)
	case len(found.Objects) == 0:
		return nil, errors.New("--proven-by: " + selection.NoMatch())
	case found.LeftOut != nil:
		s.notes = append(s.notes, "--proven-by: "+found.LeftOut.Error())
	}
	witnesses := inventory.Clusters(found.Objects)
	var unheard []string
	for i, object := range found.Objects {
		if s.agents.Abandoned(object) {
			witnesses[i].State = report.Stale
		}
		if witnesses[i].State != report.Current {
			unheard = append(unheard, fmt.Sprintf("%s is %s", object.Display(true), witnesses[i].State))
		}
	}
	if len(unheard) > 0 {
		// The release itself may be why a cluster cannot be read.
		s.notes = append(s.notes, "--proven-by cannot see new trouble on a cluster that is not current: "+terminal.Abridge(unheard, 3))
	}
	return releases.Prove(f.selector, witnesses, f.soak, time.Now()), nil
}
