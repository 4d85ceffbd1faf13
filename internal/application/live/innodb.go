package live

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

const (
	bufferPoolSize      = "innodb_buffer_pool_size"
	bufferPoolSizeMax   = "innodb_buffer_pool_size_max"
	bufferPoolChunkSize = "innodb_buffer_pool_chunk_size"
	bufferPoolInstances = "innodb_buffer_pool_instances"
	resizeStatus        = "innodb_buffer_pool_resize_status"
	resizeStatusCode    = "innodb_buffer_pool_resize_status_code"

	// shrinkFloor keeps room for InnoDB's lock table: shrinks to 32 MiB fail users' transactions.
	shrinkFloor = 64 << 20
)

var errResizing = fmt.Errorf("%w: the buffer pool is being resized", ErrPending)

// resizeState says whether the pool really has the size that its variable shows.
func (s mysqlSession) resizeState(ctx context.Context) error {
	status, err := s.show(ctx, "STATUS", resizeStatus, resizeStatusCode)
	if err != nil {
		return err
	}
	return interpretResize(status)
}

func interpretResize(status map[string]string) error {
	code, hasCode := status[resizeStatusCode]
	text := strings.ToLower(status[resizeStatus])
	finished := text == "" || strings.HasPrefix(text, "completed") || strings.HasPrefix(text, "size did not change")
	switch {
	case code == "7", !hasCode && strings.Contains(text, "failed"):
		return fmt.Errorf("%w: the last resize of the buffer pool failed; see the server's log", ErrDiverged)
	case code == "0", !hasCode && finished:
		return nil
	}
	return errResizing
}

func checkPoolSize(from, to string, limits map[string]string) error {
	// A variable that the server lacks counts as 0.
	number := func(text string) uint64 {
		n, _ := strconv.ParseUint(text, 10, 64)
		return n
	}
	size, most := number(to), number(limits[bufferPoolSizeMax])
	chunk := number(limits[bufferPoolChunkSize]) * max(1, number(limits[bufferPoolInstances]))
	switch {
	case size < shrinkFloor && size < number(from):
		return fmt.Errorf("%w: shrinking the buffer pool below %dMi fails transactions; raise the parameter's min",
			ErrRejected, shrinkFloor>>20)
	case most > 0 && size > most:
		return fmt.Errorf(
			"%w: the buffer pool cannot grow past %dMi while the server runs; raise %s in its option file",
			ErrRejected, most>>20, bufferPoolSizeMax)
	case most == 0 && chunk > 0 && size%chunk != 0:
		// Servers without a maximum work in chunks. They round up, to memory that the VM may not have.
		return fmt.Errorf("%w: the server would round the buffer pool up to a multiple of %dMi; "+
			"make the parameter's min and step multiples of that",
			ErrRejected, chunk>>20)
	}
	return nil
}
