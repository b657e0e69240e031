package api_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	"hongbao/web/api"
)

func ExampleTerms_Parse() {
	terms, err := api.Terms{Amount: "¥88.8", Shares: 8}.Parse()
	fmt.Println(terms.TotalCents, terms.Split, err)

	_, err = api.Terms{Amount: "400.01", Shares: 2, Max: "200"}.Parse()
	fmt.Println(err)
	// Output:
	// 88.80 fair <nil>
	// amount: 400.01 is too much for 2 shares of at most 200.00; send at most 400.00, or raise max
}

// A claim is safe to repeat, so a caller asks again until it has an outcome.
func ExampleClient_Claim() {
	// This stands in for a replica that lost ZooKeeper's reply to its first write.
	asked := 0
	replica := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked++; asked == 1 {
			http.Error(w, `{"status": 503, "code": "unknown", "detail": "maybe paid"}`, http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, `{"outcome": "repeat", "user": "li", "cents": 1200, "seq": 1}`)
	}))
	defer replica.Close()

	client := api.Client{URL: replica.URL}
	for range 3 {
		result, err := client.Claim(context.Background(), "the-envelopes-id", api.ClaimRequest{User: "li"})
		if code := api.CodeOf(err); code == api.Busy || code == api.Unknown {
			fmt.Println(err)
			continue
		}
		fmt.Println(result.Outcome, result.Cents, err)
		break
	}
	// Output:
	// maybe paid (503 unknown)
	// repeat 12.00 <nil>
}

func ExampleRouter() {
	replicas := api.Router{{URL: "http://r1:8081"}, {URL: "http://r2:8081"}, {URL: "http://r3:8081"}}
	fmt.Println(replicas.For("123456789").URL)
	// Output: http://r3:8081
}
