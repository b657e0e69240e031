package cluster

import (
	"bytes"
	"fmt"

	"go.etcd.io/bbolt"
)

var nodesBucket = []byte("nodes")

// A boltDisk keeps the stand-in's nodes in one bbolt file, which syncs each update.
type boltDisk struct {
	db     *bbolt.DB
	failed func(error)
}

func openBoltDisk(path string, failed func(error)) (*boltDisk, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w; restore it from a backup, or choose another folder", path, err)
	}
	return &boltDisk{db, failed}, nil
}

func (d *boltDisk) Load() (map[string][]byte, error) {
	records := map[string][]byte{}
	err := d.db.Update(func(tx *bbolt.Tx) error {
		nodes, err := tx.CreateBucketIfNotExists(nodesBucket)
		if err != nil {
			return err
		}
		return nodes.ForEach(func(path, record []byte) error {
			records[string(path)] = bytes.Clone(record)
			return nil
		})
	})
	return records, err
}

func (d *boltDisk) Save(records map[string][]byte) error {
	err := d.db.Update(func(tx *bbolt.Tx) (err error) {
		nodes := tx.Bucket(nodesBucket)
		for path, record := range records {
			if record == nil {
				err = nodes.Delete([]byte(path))
			} else {
				err = nodes.Put([]byte(path), record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		d.failed(fmt.Errorf("the built-in ZooKeeper stopped, since it can't write to %s: %w", d.db.Path(), err))
	}
	return err
}
