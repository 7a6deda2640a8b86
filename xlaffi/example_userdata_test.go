package xlaffi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

var (
	regionType = xlaffi.NewType[string]("example.Region")
	labelsType = xlaffi.NewType[[]string]("example.Labels")
)

func withLabel(label string) pjrt.RunOption {
	return labelsType.Update(func(earlier []string) ([]string, error) {
		return append(earlier, label), nil
	})
}

var announce = xlaffi.Define("announce", func(c xlaffi.Call, _ struct{}) error {
	labels, _ := labelsType.Get(c)
	region, err := regionType.Require(c)
	fmt.Println(region, labels)
	return err
}, xlaffi.SideEffects())

func ExampleType_Update() {
	ctx := context.Background()
	client, err := pjrt.NewClient("cpu")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	if err := xlaffi.Register(client, announce); err != nil {
		log.Fatal(err)
	}
	site, err := announce.CallSite(xlaffi.Use{})
	if err != nil {
		log.Fatal(err)
	}

	exe, err := client.Compile(ctx, site.Program(), pjrt.Defaults(regionType.With("east"), withLabel("v2")))
	if err != nil {
		log.Fatal(err)
	}
	canary := pjrt.ExecuteContext(regionType.With("west"), withLabel("canary"))
	for _, opts := range [][]pjrt.RunOption{nil, {canary}} {
		if _, err := exe.Run(ctx, nil, opts...); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// east [v2]
	// west [v2 canary]
}
