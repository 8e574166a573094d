// Package tests holds the tests that cross packages. They judge Slipway with
// real programs, real packets and really booted clusters, and most need root.
package tests
