/* The names and limits of S3 with tokens that both ends go by. */
#ifndef OBJRDMA_S3_PROTOCOL_H
#define OBJRDMA_S3_PROTOCOL_H

#define S3_PARTS_MAX 10000

#define S3_TOKEN_HEADER    "x-amz-rdma-token"
#define S3_REPLY_HEADER    "x-amz-rdma-reply"
#define S3_BYTES_HEADER    "x-amz-rdma-bytes-transferred"
#define S3_CHECKSUM_HEADER "x-amz-rdma-checksum"

#endif
