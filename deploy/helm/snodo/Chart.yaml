apiVersion: v2
name: snodo
description: A snodo team server, with controllers, pools of workers and single-use runner pods
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
