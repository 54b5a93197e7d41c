"""From the network to the store: `server` accepts, `intake` makes durable, `indexer` records."""
