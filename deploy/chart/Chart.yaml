apiVersion: v2
name: headroom
description: Keeps a cluster's system pods from being OOM-killed for a tenant's load
type: application
kubeVersion: '>=1.30.0-0'
version: 0.1.0
appVersion: 0.1.0
