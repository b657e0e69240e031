package envelope_test

import (
	"fmt"
	"math/rand/v2"

	"hongbao/envelope"
)

func Example() {
	terms := &envelope.Terms{
		TotalCents: 8888, Shares: 3, Split: envelope.Fair, MinCents: 1,
		TTLSeconds: envelope.DefaultTTLSeconds, Strategy: envelope.Batched,
	}
	fund, random := envelope.NewFund(terms), rand.New(rand.NewPCG(1, 2))
	for _, user := range []string{"li", "wang", "zhao", "chen"} {
		if fund.State() != envelope.Open {
			fmt.Println(user, "hears", fund.Refusal())
			continue
		}
		claim := envelope.Claim{User: user}
		fund.Pay(terms, random, &claim)
		fmt.Println(user, "gets share", claim.Seq)
	}
	fmt.Println("paid", fund.PaidCents)
	// Output:
	// li gets share 1
	// wang gets share 2
	// zhao gets share 3
	// chen hears empty
	// paid 88.88
}

func ExampleParseYuan() {
	for _, typed := range []string{"¥88.8", "1,000.50", "1,000"} {
		fmt.Println(envelope.ParseYuan(typed))
	}
	// Output:
	// 88.80 <nil>
	// 1000.50 <nil>
	// 0.00 "1,000" is ambiguous: its mark could separate thousands or decimals; write 1000, or use at most two decimals
}

func ExampleTerms_Check() {
	terms := envelope.Terms{
		TotalCents: 10, Shares: 15, Split: envelope.Equal, MinCents: 1,
		TTLSeconds: envelope.DefaultTTLSeconds, Strategy: envelope.Batched,
	}
	fmt.Println(terms.Check())
	// Output: amount: 0.10 is too little for 15 shares of at least 0.01; send at least 0.15, or use fewer shares
}
