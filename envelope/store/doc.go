// Package store keeps envelopes in ZooKeeper: their layout, their stored format,
// and every read.
//
//	<root>/token                        the operator token, unless one is configured
//	<root>/replicas/<name>              ephemeral; a replica's URL
//	<root>/keys/<hash>                  the envelope that an idempotency key made
//	<root>/listed/<id>                  marks an envelope that anyone may list
//	<root>/temporary/<id>               marks an envelope that was made for a show
//	<root>/recent/<id>.<kind>.<n>       a note of each of the latest creates
//	<root>/usage                        an estimate of the bytes that all this takes
//	<root>/deletions                    touched by each delete, so that one watch guards all caches
//	<root>/envelopes/<id>               the terms, which never change
//	<root>/envelopes/<id>/fund          the fund, the slot table and the ledger's open tail
//	<root>/envelopes/<id>/ledger/<n>    sealed pages, which never change
//	<root>/envelopes/<id>/lock/...      the queue
//
// An envelope exists exactly as long as its fund does. Every value names its
// format version; one that is unknown or fails its checks is a [DamagedError],
// and is never paid from.
package store
