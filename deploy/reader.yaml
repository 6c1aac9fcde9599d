# All that zonal reads from a cluster. It cannot read Secrets, and of ConfigMaps only the named ones.
#
#   kubectl apply -f deploy/reader.yaml
#   kubectl create clusterrolebinding zonal-reader --clusterrole zonal-reader --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zonal-reader
rules:
- apiGroups: [""]
  resources:
  - limitranges
  - namespaces
  - nodes
  - persistentvolumeclaims
  - persistentvolumes
  - pods
  - replicationcontrollers
  - resourcequotas
  - services
  verbs: [get, list]
- apiGroups: [""]
  resources: [configmaps]
  # Add istio-REVISION for each revision of Istio that you run.
  resourceNames: [cilium-config, cluster-autoscaler-status, istio]
  verbs: [get, list]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [get, list]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [get, list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses]
  verbs: [get, list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [get, list]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [get, list]
- apiGroups: [networking.istio.io]
  resources: [destinationrules, serviceentries, workloadentries]
  verbs: [get, list]
- apiGroups: [security.istio.io]
  resources: [peerauthentications]
  verbs: [get, list]
- apiGroups: [karpenter.sh]
  resources: [nodepools]
  verbs: [get, list]
