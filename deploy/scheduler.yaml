# zonal as a second scheduler, for pods with `schedulerName: zonal`. Set the image, and read docs/scheduler.md first.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: zonal-scheduler
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zonal-scheduler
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
- apiGroups: [""]
  resources: [pods/binding]
  verbs: [create]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
# Preemption.
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
# Volumes that wait for their first consumer.
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes]
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zonal-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zonal-scheduler}
subjects:
- {kind: ServiceAccount, name: zonal-scheduler, namespace: kube-system}
---
# Made here, because a right to create Leases cannot be limited to one name.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: zonal
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: zonal-scheduler
  namespace: kube-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [zonal]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: zonal-scheduler
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: zonal-scheduler}
subjects:
- {kind: ServiceAccount, name: zonal-scheduler, namespace: kube-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: zonal-scheduler
  namespace: kube-system
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: zonal-scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: zonal-scheduler}
    spec:
      serviceAccountName: zonal-scheduler
      priorityClassName: system-cluster-critical
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: zonal-scheduler}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: scheduler
        image: localhost/zonal:0.1.0
        args: [scheduler, "--listen=:10251"]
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: zonal-scheduler
  namespace: kube-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: zonal-scheduler}
