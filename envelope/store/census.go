package store

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	// NodeBytes is what a node takes of ZooKeeper's heap beside its data: its path,
	// its metadata and the maps that find it.
	NodeBytes = 400
	// envelopeNodes counts an envelope's own nodes, and its key and its mark as if it had them. The marks have no data.
	envelopeNodes = 6
	// sampledPages is how many of a ledger's nodes are weighed. They stand for the rest.
	sampledPages = 64

	// A census is taken only while envelopes are being written, and more often if they are being refused.
	censusEvery         = 10 * time.Minute
	censusEveryWhenFull = time.Minute
)

func (s *Store) censusDue(stored *storedUsage) bool {
	age := time.Since(stored.CensusAt).Abs() // another replica's clock may be far ahead
	return age > censusEvery || stored.Bytes >= s.Budget && age > censusEveryWhenFull
}

// takeCensus weighs every envelope, and corrects the total, which stood at estimated when it began.
// It errs on the high side about what is written or deleted meanwhile, until the next census.
func (s *Store) takeCensus(estimated int64) {
	ctx, cancel := context.WithTimeout(context.Background(), censusEvery)
	defer cancel()
	var weighed atomic.Int64
	err := s.InOneHistory(ctx, func(ctx context.Context) error {
		ids, err := s.children(ctx, s.envelopesPath())
		if err != nil {
			return err
		}
		weighed.Store(0)
		return each(ctx, ids, func(ctx context.Context, _ int, id string) error {
			bytes, err := s.weigh(ctx, id)
			weighed.Add(bytes)
			return err
		})
	})
	if err == nil { // after any failure the estimate stands until the next census
		_, _ = s.changeUsage(ctx, func(stored *storedUsage) {
			// What was deleted meanwhile may be missing from the weight already, and must not count twice.
			stored.Bytes = weighed.Load() + max(0, stored.Bytes-estimated)
		})
	}
}

// weigh estimates what an envelope takes of ZooKeeper's heap.
func (s *Store) weigh(ctx context.Context, id string) (int64, error) {
	own, err := s.dataBytes(ctx, []string{s.EnvelopePath(id), s.fundPath(id)})
	if err != nil {
		return 0, err
	}
	pages, err := s.children(ctx, s.ledgerPath(id))
	if err != nil || len(pages) == 0 {
		return envelopeNodes*NodeBytes + own, err
	}
	rand.Shuffle(len(pages), func(i, j int) { pages[i], pages[j] = pages[j], pages[i] })
	sample := make([]string, min(len(pages), sampledPages))
	for i := range sample {
		sample[i] = s.ledgerPath(id) + "/" + pages[i]
	}
	sampled, err := s.dataBytes(ctx, sample)
	count := int64(len(pages))
	return (envelopeNodes+count)*NodeBytes + own + sampled*count/int64(len(sample)), err
}

// dataBytes adds up the data of those nodes that exist.
func (s *Store) dataBytes(ctx context.Context, nodes []string) (bytes int64, _ error) {
	for _, node := range nodes {
		found, stat, err := s.client.Exists(ctx, node)
		if err != nil {
			return 0, err
		} else if found {
			bytes += int64(stat.DataLength)
		}
	}
	return bytes, nil
}
