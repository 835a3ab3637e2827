// Package spread rewrites the scheduling rules of pods. It is what `spokewatch spoke` applies at
// admission, offered to operators that build pod templates themselves and want no webhook.
//
//   - [PinToZone] keeps a pod in one zone.
//   - [ScopeToRevision] and [EnsureSpread] make spreading count one revision of a workload, so that
//     a rollout neither stalls on old pods nor ends skewed. [UnscopedRules] names the rules that
//     can still stall it.
//   - [StampTemplate] does the same for a template whose revision is not known yet.
//
// Changes are made in place. No function does I/O, or changes anything when called again.
package spread
