package cluster

import (
	"fmt"
	"os"
	"path/filepath"
)

// What each ZooKeeper leaves in a data folder, and so how the folder remembers which one wrote it.
const (
	apacheData  = "version-2"
	builtinData = "stand-in.db"
)

// claimDataDir keeps a second server out of dir until the file is closed. ZooKeeper
// has no such check, and two servers would damage each other's logs.
func claimDataDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("prepare ZooKeeper's data folder: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, "in-use"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("prepare ZooKeeper's data folder: %w", err)
	}
	if err := tryLock(file); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("another hongbao keeps its data in %s (%w): "+
			"stop it, or choose another folder with --data, or none with --temporary", dir, err)
	}
	return file, nil
}

// kindFor returns the kind of ZooKeeper to start on a folder. Neither can read what the other wrote.
func kindFor(dir, wanted string) (string, error) {
	for kind, file := range map[string]string{Apache: apacheData, Builtin: builtinData} {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			continue
		}
		if wanted != Auto && wanted != kind {
			return "", fmt.Errorf("%s was written with --zk %s, and --zk %s can't read it: "+
				"leave --zk out, or choose another folder with --data, or none with --temporary", dir, kind, wanted)
		}
		return kind, nil
	}
	return wanted, nil
}
