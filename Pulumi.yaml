name: slipway
description: A Kubernetes cluster that you own, with one pulumi up
runtime:
  name: go
  options:
    # Kept between runs, so that an unchanged program is not linked again.
    buildTarget: .slipway/program
requiredPulumiVersion: ">=3.277.0"
