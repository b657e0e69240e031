// Package api holds the wire types of a replica's HTTP interface, and a small
// client. It knows neither gin nor ZooKeeper.
//
// Requests give money in yuan as people type it; replies give integer cents.
package api
