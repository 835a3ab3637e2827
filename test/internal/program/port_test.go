package program

import "testing"

func TestTwoProcessesNeverGetTheSamePort(t *testing.T) {
	var sources [2]portSource
	seen := map[string]bool{}
	for i := range 20 * blockSize {
		listener, err := sources[i%2].listen()
		if err != nil {
			t.Fatal(err)
		}
		// The port is closed at once, as it is for a program that has yet to start.
		address := listener.Addr().String()
		if err := listener.Close(); err != nil || seen[address] {
			t.Fatalf("%s was handed out twice, or did not close: %v", address, err)
		}
		seen[address] = true
	}
}
