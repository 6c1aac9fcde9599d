# A comment
kind: List
items:
- kind: Deployment
  metadata: &meta {name: web, labels: {app: web}}
  spec:
    replicas: 0x3
    paused: no
    template:
      metadata: {<<: [*meta], annotations: {note: !!str 1.0}}
      spec:
        containers:
        - image: |
            web
---
kind: Service
metadata: {name: web}
