"""What travels between processes: gRPC messages, and frames on the serial line."""
