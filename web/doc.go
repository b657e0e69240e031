// Package web is a replica's HTTP interface, on gin. openapi.yaml describes it.
//
// A handler checks and cleans its input, calls the store or the teller, and turns
// what comes back into a reply or a problem. Every read is fresh:
// it shows each claim that any replica had answered before it.
package web
