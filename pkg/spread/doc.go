// Package spread rewrites the scheduling rules of pods. It is what `spokewatch spoke` applies at
// admission, offered to operators that build pod templates themselves and want no webhook.
//
//   - [PinToZone] keeps a pod in one zone.
//   - [ScopeToRevision] and [EnsureSpread] make spreading count one revision of a workload, so that
//     a rollout neither stalls on old pods nor ends skewed.
//   - [StampTemplate] does the same for a template whose revision is not known yet.
//
// Each function changes its argument in place, does no I/O, and changes nothing when called again.
package spread
