package terminal

import "time"

// Quick work shows no progress at all, and slow work does not flood a log.
const progressInterval = 2 * time.Second

// Progress prints a line now and then. It is not safe for concurrent use.
type Progress struct {
	printer *Printer
	last    time.Time
}

// Progress starts the clock.
func (p *Printer) Progress() *Progress { return &Progress{printer: p, last: time.Now()} }

// Linef prints, unless a line was printed a moment ago.
func (p *Progress) Linef(format string, args ...any) {
	if time.Since(p.last) >= progressInterval {
		p.last = time.Now()
		p.printer.Linef(format, args...)
	}
}
