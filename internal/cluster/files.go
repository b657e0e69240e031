package cluster

import "fmt"

const (
	// filesPerReplica counts its three pipes and its handle, and a connection to it and one from it to the stand-in.
	filesPerReplica = 6
	// spareFiles covers the other servers, and the pipes of the children that are being started.
	spareFiles = 100
)

// CheckFiles returns an error unless this process may open enough files for some replicas and connections of its own.
func CheckFiles(replicas, connections int) error {
	if need, limit := uint64(replicas*filesPerReplica+connections+spareFiles), maxFiles(); need > limit {
		return fmt.Errorf("this needs %d open files, and the limit is %d; "+
			"run \"ulimit -n %[1]d\" first, or ask for fewer replicas or connections", need, limit)
	}
	return nil
}
