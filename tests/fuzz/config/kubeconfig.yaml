apiVersion: v1
kind: Config
current-context: a
contexts:
- {name: a, context: {cluster: c, user: plugin, namespace: shop}}
- {name: b, context: {cluster: c, user: plain}}
clusters:
- name: c
  cluster:
    server: https://127.0.0.1:6443/
    certificate-authority-data: Y2VydGlmaWNhdGU=
    tls-server-name: api
    extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]
users:
- name: plugin
  user:
    as: someone
    as-groups: [admins]
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: get-token
      args: [--cluster, c]
      env: [{name: PROFILE, value: p}]
      interactiveMode: Never
      provideClusterInfo: true
- {name: plain, user: {token: t, client-certificate: config, client-key-data: a2V5}}
