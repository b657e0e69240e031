package store

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"hongbao/envelope"
	"hongbao/lockclient"
)

func claimsOf(page *Page) (claims []envelope.Claim) {
	for claim := range page.Claims() {
		claims = append(claims, *claim)
	}
	return claims
}

func TestAnyLedgerReadsBackAsItWasWritten(t *testing.T) {
	names := []string{"", "李雷", "\x00\xff", strings.Repeat("🧧", envelope.MaxNameChars)}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		terms := offer(envelope.MaxShares)
		terms.TotalCents = max(envelope.MaxTotalCents>>seed, envelope.MaxShares)
		snapshot := &Snapshot{Fund: envelope.NewFund(&terms)}
		var written, read []envelope.Claim
		var pagesWith [envelope.Slots]int32
		for range 30 {
			fund, claims := draw(&terms, snapshot.Fund, random, random.IntN(1<<random.IntN(9)),
				names[random.IntN(len(names))])
			for _, claim := range claims {
				written = append(written, *claim)
			}
			next, sealed := snapshot.after(fund, claims)
			var err error
			if sealed != nil {
				if sealed, err = decodePage(sealed.encode(), snapshot.Tail.Number); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				for claim := range sealed.Claims() {
					read, pagesWith[envelope.SlotOf(claim.User)] = append(read, *claim), int32(sealed.Number+1)
				}
			}
			if snapshot, err = decodeSnapshot(next.encode(), &terms); err != nil || snapshot.Fund != fund ||
				tableOf(snapshot) != pagesWith {
				t.Fatalf("seed %d: %+v reads back as %+v, %v", seed, next, snapshot, err)
			}
		}
		if read = append(read, claimsOf(&snapshot.Tail)...); !slices.Equal(read, written) {
			t.Fatalf("seed %d: %d claims were written, and %d read or some changed", seed, len(written), len(read))
		}
	}
}

// samples are a fund with a tail and a slot table, and a short page.
func samples() (terms *envelope.Terms, fund, page []byte) {
	terms = new(offer(2000))
	snapshot, random := &Snapshot{Fund: envelope.NewFund(terms)}, rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1000, 2, 1} {
		snapshot, _ = snapshot.after(draw(terms, snapshot.Fund, random, count, "李"))
	}
	return terms, snapshot.encode(), snapshot.Tail.encode()
}

func TestEveryChangedByteAndEveryCutIsNoticed(t *testing.T) {
	terms, fund, page := samples()
	opens := func(data []byte) bool {
		_, fundErr := decodeSnapshot(data, terms)
		_, pageErr := decodePage(data, 1)
		return fundErr == nil || pageErr == nil
	}
	for _, whole := range [][]byte{fund, page} {
		for at := range whole {
			if !opens(whole) || opens(flipped(whole, at)) || opens(whole[:at]) {
				t.Fatalf("a value of kind %c is misjudged at byte %d", whole[0], at)
			}
		}
	}
}

// FuzzStoredValues gives each body a right checksum, so that the parsers behind it are reached.
func FuzzStoredValues(f *testing.F) {
	terms, fund, page := samples()
	f.Add(fund[2 : len(fund)-4])
	f.Add(page[2 : len(page)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		checkPage := func(page *Page) {
			claims := claimsOf(page)
			if int64(len(claims)) != page.Through-page.After ||
				(len(claims) > 0 && claims[len(claims)-1].Seq != page.Through) {
				t.Fatalf("the page of claims %d to %d has %+v", page.After+1, page.Through, claims)
			}
		}
		if page, err := decodePage(endValue(append(beginValue(pageKind, 0), body...)), 1); err == nil {
			checkPage(page)
		}
		snapshot, err := decodeSnapshot(endValue(append(beginValue(fundKind, 0), body...)), terms)
		if err != nil {
			return
		}
		checkPage(&snapshot.Tail)
		if again, err := decodeSnapshot(snapshot.encode(), terms); err != nil || again.Fund != snapshot.Fund ||
			again.Tail != snapshot.Tail {
			t.Fatalf("%+v reads back as %+v, %v", snapshot, again, err)
		}
		if snapshot.State() == envelope.Open {
			next, _ := snapshot.after(draw(terms, snapshot.Fund, rand.New(rand.NewPCG(1, 2)), 1, ""))
			if err := next.check(terms); err != nil {
				t.Fatalf("%+v opens, and can't pay: %v", snapshot, err)
			}
		}
	})
}

// A keptStore is every node of a small store as some version wrote it, and what they mean.
// Add a file for each new format version, and never change an old one.
type keptStore struct {
	Token, Key string
	Terms      envelope.Terms
	Fund       envelope.Fund
	PagesWith  [envelope.Slots]int32
	Claims     []envelope.Claim
	Nodes      []keptNode
}

type keptNode struct {
	Path string
	Data []byte
}

func TestEveryKeptStoreOpensWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/format-*.json")
	if len(files) != FormatVersion {
		t.Fatalf("testdata has %v; keep one store of each format version up to %d", files, FormatVersion)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			r, ctx := builtinRig(t), t.Context()
			var kept keptStore
			text, err := os.ReadFile(file)
			r.ok(err)
			r.ok(json.Unmarshal(text, &kept))
			for _, node := range kept.Nodes {
				r.ok(r.client.EnsurePath(ctx, node.Path))
				r.ok(r.client.Write(ctx, lockclient.Set(node.Path, node.Data, lockclient.AnyVersion)))
			}
			same := func(got, want any, err error) {
				t.Helper()
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Fatalf("got %+v, %v; want %+v", got, err, want)
				}
			}
			token, err := r.Token(ctx)
			same(token, kept.Token, err)
			listed, err := r.IDs(ctx, true, "", 100)
			same(listed, []string{kept.Terms.ID}, err)
			terms, _, err := r.Create(ctx, kept.Terms, kept.Key)
			if strings.HasSuffix(file, "-1.json") {
				kept.Terms.Spelling = envelope.Unfolded
			}
			same(terms, &kept.Terms, err)
			opens, err := terms.OpensWith("Gong Xi")
			same(opens, true, err)
			snapshot := r.snapshot(terms)
			same(snapshot.Fund, kept.Fund, nil)
			same(tableOf(snapshot), kept.PagesWith, nil)

			ledger := append(kept.Claims, r.pay(terms, "", int(terms.Shares-snapshot.Claimed))...)
			claims, err := r.read(terms, r.snapshot(terms), 0, int(terms.Shares))
			same(claims, ledger, err)
			same(r.snapshot(terms).PaidCents, terms.TotalCents, nil)
		})
	}
}

func tableOf(snapshot *Snapshot) (table [envelope.Slots]int32) {
	for slot := range table {
		table[slot] = int32(snapshot.PagesWith(slot))
	}
	return table
}
