from: 2
to: 3
description: ids are BLAKE3 digests
operations: []
