# Only as much of the assisted installer's CRD as the agent reads.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentclusterinstalls.extensions.hive.openshift.io
spec:
  group: extensions.hive.openshift.io
  scope: Namespaced
  names:
    kind: AgentClusterInstall
    plural: agentclusterinstalls
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                provisionRequirements:
                  type: object
                  properties:
                    controlPlaneAgents: {type: integer}
                    arbiterAgents: {type: integer}
