// Package simulation has only tests. They run the real readers, record, decision, writer and watchdog on
// synctest's clock, against spokes and a hub in memory, so that an hour takes a fraction of a second.
//
// A model that shares no code with the product hears what each process was told and what it wrote, and
// holds all of it to the promises in docs/promises.md. It does so in the named scenarios, and in the
// histories that a seed picks.
package simulation
