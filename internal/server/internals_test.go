package server

// Executor lets tests run GraphQL as the MCP endpoint does.
func (s *Server) Executor() *Executor { return s.executor }
