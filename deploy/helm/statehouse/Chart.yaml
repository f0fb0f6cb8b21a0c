apiVersion: v2
name: statehouse
description: A remote-state server for the Terraform and OpenTofu http backend
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
