package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"net/http"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// program has Go look up the price of each item, and adds them up.
const program = `
func.func @main(%items: tensor<4xi64>) -> tensor<f64> {
  %prices = stablehlo.custom_call @lookup(%items) {api_version = 4 : i32} : (tensor<4xi64>) -> tensor<4xf64>
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %total = stablehlo.reduce(%prices init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<4xf64>, tensor<f64>) -> tensor<f64>
  return %total : tensor<f64>
}`

type table map[int64]float64

var tableType = xlaffi.NewType[table]("example.Table")

var errNoPrice = errors.New("no price")

type lookupParams struct {
	Items  xlaffi.Arg[int64]
	Prices xlaffi.Result[float64] `xla:"like=Items"`
}

var lookup = xlaffi.Define("lookup", func(c xlaffi.Call, p lookupParams) error {
	prices, err := tableType.Require(c)
	if err != nil {
		return err
	}
	for i, item := range p.Items.Data() {
		price, ok := prices[item]
		if !ok {
			return fmt.Errorf("%w for item %d", errNoPrice, item)
		}
		p.Prices.Data()[i] = price
	}
	return nil
}, xlaffi.WritesAll())

type service struct {
	client *pjrt.Client
	exe    *pjrt.Executable
}

func newService(ctx context.Context, client *pjrt.Client) (*service, error) {
	if err := xlaffi.Register(client, lookup); err != nil {
		return nil, err
	}
	exe, err := client.Compile(ctx, []byte(program))
	if err != nil {
		return nil, err
	}
	return &service{client, exe}, nil
}

func (s *service) total(ctx context.Context, prices table, items []int64) (float64, error) {
	arg, err := pjrt.FromSlice(s.client, items, len(items))
	if err != nil {
		return 0, err
	}
	defer arg.Close()
	results, err := s.exe.Run(ctx, []*pjrt.Buffer{arg}, tableType.With(prices))
	if err != nil {
		return 0, err
	}
	defer results[0].Close()
	total, err := pjrt.ToSlice[float64](ctx, results[0])
	if err != nil {
		return 0, err
	}
	return total[0], nil
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Prices table   `json:"prices"`
		Items  []int64 `json:"items"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch total, err := s.total(r.Context(), request.Prices, request.Items); {
	case errors.Is(err, errNoPrice), pjrt.CodeOf(err) == pjrt.InvalidArgument:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		log.Print(err)
		http.Error(w, "internal error", http.StatusInternalServerError)
	case math.IsInf(total, 0), math.IsNaN(total):
		http.Error(w, "the total overflows", http.StatusBadRequest)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "{\"total\":%v}\n", total)
	}
}
