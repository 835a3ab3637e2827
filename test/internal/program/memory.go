package program

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
)

var peakPattern = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// PeakMiB is the most that the process ever had resident. Only Linux tells.
func PeakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := peakPattern.FindSubmatch(status); match != nil {
		if kibibytes, err := strconv.ParseFloat(string(match[1]), 64); err == nil {
			return kibibytes / 1024
		}
	}
	return math.NaN()
}
