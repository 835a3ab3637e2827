package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// Agent is a running `spokewatch hub`, or a watchdog.
type Agent struct {
	*program.Process
	MetricsAddress, HealthAddress string

	// sceneFlags are the flags that a test gave to its Scene for this agent.
	sceneFlags []string
}

var probeClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// StartAgent runs the binary with only the agent's rights, and returns once it is ready.
// Flags override earlier ones; env holds extra environment variables.
func (h *Hub) StartAgent(flags []string, env ...string) (*Agent, error) {
	return startServer("hub", h.AgentKubeconfig, flags, env)
}

// StartWatchdog runs `spokewatch watchdog` with only the watchdog's rights, and returns once it is ready.
func (h *Hub) StartWatchdog(ctx context.Context, flags ...string) (*Agent, error) {
	kubeconfig, err := h.ServiceAccountKubeconfig(ctx, AgentNamespace, WatchdogAccount)
	if err != nil {
		return nil, err
	}
	return startServer("watchdog", kubeconfig, flags, nil)
}

func startServer(command, kubeconfig string, flags, env []string) (*Agent, error) {
	binary, binaryErr := program.Spokewatch()
	metrics, metricsErr := program.FreeAddress()
	health, healthErr := program.FreeAddress()
	if err := errors.Join(binaryErr, metricsErr, healthErr); err != nil {
		return nil, err
	}
	args := []string{command, "--kubeconfig", kubeconfig, "--metrics-bind-address", metrics, "--health-probe-bind-address", health}
	process, err := program.Start(binary, append(args, flags...), env...)
	if err != nil {
		return nil, err
	}
	agent := &Agent{Process: process, MetricsAddress: metrics, HealthAddress: health}
	exited := false
	err = wait.Until(2*wait.Patience, func() error {
		select {
		case <-process.Exited():
			exited = true
			return nil
		default:
			_, err := Fetch("http://" + health + "/readyz")
			return err
		}
	})
	if err != nil || exited {
		process.Kill()
		return nil, errors.Join(fmt.Errorf("spokewatch %s did not become ready:\n%s", command, process.Output()), err)
	}
	return agent, nil
}

// Metrics maps each series, written as in the exposition format, to its value.
type Metrics map[string]float64

// Metrics scrapes the agent.
func (a *Agent) Metrics() (Metrics, error) {
	page, err := Fetch("http://" + a.MetricsAddress + "/metrics")
	if err != nil {
		return nil, err
	}
	metrics := Metrics{}
	for line := range strings.Lines(page) {
		if split := strings.LastIndexByte(line, ' '); split > 0 && line[0] != '#' {
			if metrics[line[:split]], err = strconv.ParseFloat(strings.TrimSpace(line[split:]), 64); err != nil {
				return nil, err
			}
		}
	}
	return metrics, nil
}

// Fetch returns the body of a 200 answer.
func Fetch(url string) (string, error) {
	response, err := probeClient.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
