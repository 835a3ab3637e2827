package cli_test

import (
	"testing"
)

func TestAVersionCapNamesTheOperatorThatSetsIt(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	leader(scene)
	capped := offered().WithOperator("operator-lifecycle-manager", "Upgradeable", "False", "IncompatibleOperatorsInstalled")
	capped.Operators[0].Status.Conditions[0].Message = "Blocking:\n- maximum supported OCP version for db/pg.v1 is 4.18"
	scene.Add("capped", scene.Simulate(capped).Kubeconfig()).In(t).Resync()
	const message = "maximum supported OCP version for db/pg.v1 is 4.18"
	run(t, "upgrades", "capped", "-n", scene.Namespace, "-o", "csv").exits(0).prints(message)
	run(t, "check", "capped", "-n", scene.Namespace).exits(3).prints(message)
}
