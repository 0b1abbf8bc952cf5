// Writes a package's SDK with Pulumi's own generator, which its CLI reaches only through a language's host.
// Usage: sdks python|go|nodejs SCHEMA FOLDER
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	language, folder := os.Args[1], os.Args[3]
	text, err := os.ReadFile(os.Args[2])
	check(err)
	var spec schema.PackageSpec
	check(json.Unmarshal(text, &spec))
	pkg, err := schema.ImportSpec(spec, nil, schema.NewNullLoader(), schema.ValidationOptions{})
	check(err)

	var files map[string][]byte
	switch language {
	case "python":
		files, err = python.GeneratePackage("pulumi", pkg, nil, nil)
	case "go":
		files, err = golang.GeneratePackage("pulumi", pkg, nil)
	default:
		files, err = nodejs.GeneratePackage("pulumi", pkg, nil, nil, false, nil)
	}
	check(err)
	for name, content := range files {
		path := filepath.Join(folder, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, content, 0o644))
	}
}
