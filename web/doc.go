// Package web is a replica's HTTP interface, on gin. openapi.yaml describes it.
//
// A handler checks and cleans its input, calls the store or a payer, and turns
// what comes back into a reply or a problem. Every read starts behind a barrier,
// so it shows each claim that any replica had answered before it.
package web
