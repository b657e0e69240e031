package main

import (
	"context"
	"time"

	"hongbao/web/api"
)

// readyCommand is the health check of an image that has no shell and no curl.
type readyCommand struct {
	URL string `arg:"" help:"A replica or a gateway."`
}

func (c *readyCommand) Run(ctx context.Context) error {
	const timeout = 3 * time.Second
	client, err := api.NewClient(c.URL, "", timeout)
	if err == nil {
		_, err = client.Ready(ctx)
	}
	if err != nil {
		return &exitError{1, err} // the only status that Docker defines as unhealthy
	}
	return nil
}
