// Package check answers whether one cluster is ready for an action, from a read that it forces itself.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/releases"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/upgrades"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Action is the value of --for.
type Action string

// The actions.
const (
	Upgrade Action = "upgrade"
	Patch   Action = "patch"
	Replace Action = "replace"
)

// Actions names every action.
func Actions() []string { return []string{string(Upgrade), string(Patch), string(Replace)} }

// Set implements pflag.Value.
func (a *Action) Set(value string) error {
	if !slices.Contains(Actions(), value) {
		return fmt.Errorf("use one of %s", strings.Join(Actions(), ", "))
	}
	*a = Action(value)
	return nil
}

func (a *Action) String() string { return string(*a) }

// Type implements pflag.Value.
func (*Action) Type() string { return "action" }

// Question is what is asked of the cluster.
type Question struct {
	For Action
	// To is for an update, and Node for a replacement. Either may be left out.
	To   upgrades.Goal
	Node string
	// Proof, unless nil, must prove a release for it to be a target.
	Proof *releases.Proof
}

// Answer is the one word that a script acts on.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

func answerOf(verdict readiness.Verdict) Answer {
	switch verdict {
	case readiness.Ready:
		return Yes
	case readiness.NotReady, readiness.NoTarget:
		return No
	}
	return Unknown
}

// Result is the answer, with its reasons.
type Result struct {
	inventory.Ref
	inventory.Meta
	For    Action `json:"for"`
	Node   string `json:"node,omitempty"`
	Answer Answer `json:"answer"`
	// State is empty if the cluster was not read.
	State report.State `json:"state,omitempty"`
	// Target is the release to update to. It is set only with a yes.
	Target string `json:"target,omitempty"`
	// Causes hold the update back, or are accepted. Reasons has all else that there is to say.
	Causes  []readiness.Cause `json:"causes,omitempty"`
	Reasons []string          `json:"reasons,omitempty"`

	action string
}

func (q Question) result(ref inventory.Ref, meta inventory.Meta, answer Answer, reasons ...string) Result {
	action := map[Action]string{Upgrade: "a minor upgrade", Patch: "a patch update", Replace: "the replacement of " + cmp.Or(q.Node, "an etcd node")}[q.For]
	return Result{Ref: ref, Meta: meta, For: q.For, Node: q.Node, Answer: answer, Reasons: reasons, action: action}
}

// judge takes the cluster as it was when the agent echoed the request.
func (q Question) judge(c inventory.Cluster) Result {
	result := q.result(c.Ref, c.Meta, Unknown)
	switch result.State = c.State; {
	case c.State == report.Deleting:
		result.Answer, result.Reasons = No, []string{beingDeleted}
	case c.Report == nil:
		result.add("The agent answered, but " + c.ReportProblem + ". Other annotations may leave no room for it.")
	case c.State != report.Current:
		result.add(strings.TrimSpace(fmt.Sprintf("The cluster is %s. %s", c.State, c.Report.Message)))
	case q.For == Replace:
		q.judgeReplacement(c, &result)
	default:
		q.judgeUpdate(c, &result)
	}
	if result.Answer == Unknown && len(result.Reasons) == 0 {
		result.add("The labels and the report disagree, so someone else has edited them. Try again.")
	}
	return result
}

const (
	beingDeleted = "The cluster is being deleted."
	olderAgent   = "The report has no such verdict. The hub agent may be older than this command."
)

func (r *Result) add(reason string) { r.Reasons = append(r.Reasons, reason) }

func (q Question) judgeUpdate(c inventory.Cluster, result *Result) {
	if c.Report.Readiness == nil {
		result.add(olderAgent)
		return
	}
	kind, other, otherAction := readiness.Minor, readiness.Patch, Patch
	if q.For == Patch {
		kind, other, otherAction = readiness.Patch, readiness.Minor, Upgrade
	}
	item := upgrades.Question{Kind: kind, To: q.To, Proof: q.Proof}.Ask(c)
	result.Answer, result.Causes = answerOf(item.Ready), item.Causes
	for _, unchecked := range item.Unchecked {
		result.add(fmt.Sprintf("%s is unchecked. %s", unchecked.Source, unchecked.Problem))
	}
	switch {
	case !q.To.Concerns(kind, item.Version):
		reason := fmt.Sprintf("The cluster runs %s, so %s is not %s.", item.Version, &q.To, result.action)
		if q.To.Concerns(other, item.Version) {
			reason += fmt.Sprintf(" Ask with --for %s.", otherAction)
		} else if hop, twoAway := q.To.FirstHop(item.Version); twoAway {
			reason += fmt.Sprintf(" Its first hop is to %s.", &hop)
		}
		result.Answer = No
		result.add(reason)
	default:
		result.Reasons = append(result.Reasons, item.Notes()...)
	}
	if problem := c.Report.Readiness.AcceptProblem; problem != "" {
		result.add(problem)
	}
	if result.Answer == Yes {
		result.Target = item.Target
	}
}

func (q Question) judgeReplacement(c inventory.Cluster, result *Result) {
	status := c.Report.Replace
	switch verdict := c.ReplaceVerdict(); {
	case status == nil || c.Report.Etcd == nil:
		result.add(olderAgent)
	case verdict != status.Ready:
		// The label has been edited, so the answer stays unknown.
	case q.Node != "":
		verdict, why := quorum.ReplaceNode(status, q.Node, *c.Report.Etcd)
		result.Answer = answerOf(verdict)
		result.add(why)
	default:
		result.Answer = answerOf(verdict)
		result.add(status.Reasoning)
		if dead := status.Dead(); len(dead) == 1 {
			result.add("To ask about the one that is down, add --node " + dead[0] + ".")
		}
	}
}

// sentence says the answer, as in "prod is not ready for a minor upgrade".
func (r Result) sentence(withNamespace bool) string {
	is := map[Answer]string{Yes: "is", No: "is not", Unknown: "is not known to be"}[r.Answer]
	sentence := fmt.Sprintf("%s %s ready for %s", r.Display(withNamespace), is, r.action)
	if r.Target != "" {
		sentence += " to " + r.Target
	}
	return sentence
}

// Print prints the answer and its reasons for a person.
func (r Result) Print(out *terminal.Printer, withNamespace bool) {
	out.Linef("%s: %s.", r.Answer, r.sentence(withNamespace))
	for _, cause := range r.Causes {
		out.Linef("- %s", upgrades.Heading(cause))
		for _, line := range upgrades.Subjects(cause) {
			out.Linef("    %s", line)
		}
		if cause.Handling != readiness.Accepted && cause.Advice != "" {
			out.Linef("  %s", cause.Advice)
		}
	}
	for _, reason := range r.Reasons {
		out.Linef("- %s", reason)
	}
}
