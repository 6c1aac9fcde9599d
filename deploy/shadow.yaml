# zonal following kube-scheduler's decisions. It can write nothing. Set the image.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: zonal-shadow
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zonal-shadow
rules:
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zonal-shadow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zonal-shadow}
subjects:
- {kind: ServiceAccount, name: zonal-shadow, namespace: kube-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: zonal-shadow
  namespace: kube-system
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: zonal-shadow}
  template:
    metadata:
      labels: {app.kubernetes.io/name: zonal-shadow}
    spec:
      serviceAccountName: zonal-shadow
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: scheduler
        image: localhost/zonal:0.1.0
        args: [scheduler, --shadow, "--listen=:10251"]
        ports:
        - {name: metrics, containerPort: 10251}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
        resources:
          requests: {cpu: 100m, memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
