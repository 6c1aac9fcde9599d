# A cluster with the word hunter2 wherever people leave secrets. A snapshot of it must not hold that word.
apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {owner: hunter2}}
---
apiVersion: v1
kind: Secret
metadata: {name: hunter2, namespace: shop}
stringData: {password: hunter2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {password: hunter2, mesh: "rootNamespace: hunter2"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: istio, namespace: shop}
binaryData: {hunter2: aHVudGVyMg==}
data:
  token: hunter2
  mesh: |
    # hunter2
    localityLbSetting: {enabled: true, note: hunter2}
    defaultConfig: {proxyMetadata: {TOKEN: hunter2}, tracing: {lightstep: {accessToken: hunter2}}}
    extensionProviders: [{name: auth, envoyExtAuthzHttp: {includeAdditionalHeadersInCheck: {x-key: hunter2}}}]
  meshNetworks: "networks: {one: {note: hunter2}}"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cilium-config, namespace: kube-system}
data: {etcd-config: hunter2, enable-service-topology: "true"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-status, namespace: kube-system}
data:
  status: |
    nodeGroups:
    - name: pool
      health:
        maxSize: 17
      scaleUp:
        backoffInfo:
          errorMessage: hunter2
---
apiVersion: v1
kind: Node
metadata:
  name: leaky
  labels: {topology.kubernetes.io/zone: a}
  annotations: {bootstrap-token: hunter2}
spec: {providerID: "cloud://hunter2", unschedulable: true}
status:
  capacity: {cpu: "4", memory: 8Gi, pods: "110"}
  nodeInfo: {machineID: hunter2}
  conditions: [{type: Ready, status: "True", reason: hunter2, message: hunter2}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: leaky}
provisioner: disk.test
parameters: {restuserkey: hunter2}
mountOptions: [password=hunter2]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: csi}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  mountOptions: [password=hunter2]
  csi:
    driver: disk.test
    volumeHandle: disk-1
    volumeAttributes: {key: hunter2}
    nodeStageSecretRef: {name: hunter2, namespace: shop}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: flex}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  flexVolume: {driver: test/smb, options: {password: hunter2}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: leaky}
value: 5
description: hunter2
---
apiVersion: v1
kind: Pod
metadata:
  name: leaky
  namespace: shop
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"password":"hunter2"}'}
spec:
  imagePullSecrets: [{name: hunter2}]
  hostAliases: [{ip: 10.0.0.1, hostnames: [hunter2]}]
  dnsConfig: {options: [{name: key, value: hunter2}]}
  restartPolicy: Always
  initContainers: [{name: init, image: "init:1", args: [hunter2]}]
  containers:
  - name: app
    image: "app:1"
    command: [run, hunter2]
    workingDir: /hunter2
    env: [{name: PASSWORD, value: hunter2}, {name: hunter2, valueFrom: {secretKeyRef: {name: hunter2, key: hunter2}}}]
    livenessProbe: {httpGet: {port: 80, path: "/?key=hunter2", httpHeaders: [{name: Authorization, value: hunter2}]}}
    readinessProbe: {exec: {command: [check, hunter2]}}
    lifecycle: {preStop: {exec: {command: [stop, hunter2]}}}
    securityContext: {windowsOptions: {gmsaCredentialSpec: hunter2}}
  volumes:
  - {name: hunter2, secret: {secretName: hunter2}}
  - {name: git, gitRepo: {repository: "https://me:hunter2@git.test"}}
  - {name: csi, csi: {driver: disk.test, volumeAttributes: {key: hunter2}}}
  - name: scratch
    ephemeral:
      volumeClaimTemplate:
        metadata: {annotations: {key: hunter2}}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
status:
  message: hunter2
  conditions: [{type: Ready, status: "False", message: hunter2}]
  containerStatuses:
  - {name: app, image: "app:1", imageID: "", ready: false, restartCount: 1, state: {waiting: {message: hunter2}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: leaky, namespace: shop}
spec:
  schedule: "0 0 1 1 *"
  jobTemplate:
    metadata: {annotations: {key: hunter2}}
    spec:
      template:
        metadata: {annotations: {proxy.istio.io/config: hunter2}}
        spec: {restartPolicy: Never, containers: [{name: job, image: "job:1", env: [{name: KEY, value: hunter2}]}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: leaky, namespace: shop, annotations: {kubernetes.io/change-cause: set env KEY=hunter2}}
spec:
  replicas: 0
  selector: {matchLabels: {app: leaky}}
  template:
    metadata: {labels: {app: leaky}, annotations: {vault.hashicorp.com/agent-inject-template: hunter2}}
    spec: {containers: [{name: db, image: "db:1", args: [hunter2]}]}
  volumeClaimTemplates:
  - metadata: {name: data, annotations: {key: hunter2}}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: leaky, namespace: shop, annotations: {service.beta.kubernetes.io/key: hunter2}}
spec: {ports: [{port: 80}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: leaky}
webhooks:
- name: leaky.example.com
  clientConfig: {url: "https://127.0.0.1:1/hunter2"}
  matchConditions: [{name: key, expression: "request.name == 'hunter2'"}]
  sideEffects: None
  admissionReviewVersions: [v1]
---
apiVersion: networking.istio.io/v1beta1
kind: DestinationRule
metadata: {name: leaky, namespace: shop}
spec:
  host: leaky
  trafficPolicy:
    tls: {mode: MUTUAL, credentialName: hunter2}
    loadBalancer: {consistentHash: {httpCookie: {name: hunter2}}}
