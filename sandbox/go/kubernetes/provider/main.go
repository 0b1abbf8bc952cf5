// The Kubernetes provider's own main package embeds generated files that its Go module does not ship.
// Typed resources and Helm charts need none of them.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

func main() {
	provider.Serve("kubernetes", "4.25.0", nil, nil)
}
