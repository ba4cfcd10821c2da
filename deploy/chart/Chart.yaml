apiVersion: v2
name: headroom
description: Keeps a cluster's system pods from being OOM-killed for a tenant's load
type: application
version: 0.1.0
appVersion: 0.1.0
