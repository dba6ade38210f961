import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.*;
import io.netty.channel.epoll.*;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.flush.FlushConsolidationHandler;
import io.netty.util.ResourceLeakDetector;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.ByteOrder;
import java.util.*;

/** Baseline relay for id32-len32 with one event-loop thread. Usage: Peer --listen tcp://HOST:PORT */
public final class Peer {
    private static final int ECHO = 1, JOIN = 2, BROADCAST = 3, HEADER = 8, MAX_FRAME = 1 << 20;

    /** Only touched by the single event loop. */
    private static final Map<Integer, List<ChannelHandlerContext>> ROOMS = new HashMap<>();

    private static final class Session extends ChannelInboundHandlerAdapter {
        private List<ChannelHandlerContext> room;

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            ByteBuf frame = (ByteBuf) message;
            switch (frame.getIntLE(frame.readerIndex())) {
                case ECHO -> ctx.writeAndFlush(frame, ctx.voidPromise());
                case JOIN -> {
                    int number = frame.getIntLE(frame.readerIndex() + HEADER);
                    leave(ctx);
                    room = ROOMS.computeIfAbsent(number, n -> new ArrayList<>());
                    room.add(ctx);
                    ctx.writeAndFlush(frame, ctx.voidPromise());
                }
                case BROADCAST -> {
                    for (int i = 0; room != null && i < room.size(); i++) {
                        ChannelHandlerContext member = room.get(i);
                        member.writeAndFlush(frame.retainedDuplicate(), member.voidPromise());
                    }
                    frame.release();
                }
                default -> {
                    frame.release();
                    ctx.close();
                }
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext ctx) {
            leave(ctx);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            ctx.close();
        }

        private void leave(ChannelHandlerContext ctx) {
            if (room != null) room.remove(ctx);
            room = null;
        }
    }

    public static void main(String[] args) throws InterruptedException {
        URI url = URI.create(args[List.of(args).indexOf("--listen") + 1]);
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
        boolean epoll = Epoll.isAvailable();
        System.err.println("transport: " + (epoll ? "native epoll" : "NIO"));
        EventLoopGroup group = epoll ? new EpollEventLoopGroup(1) : new NioEventLoopGroup(1);
        // Run every queued flush before reading more; the default ratio lets broadcasts pile up.
        if (group instanceof NioEventLoopGroup nio) nio.setIoRatio(100);
        Channel listener = new ServerBootstrap()
            .group(group)
            .channel(epoll ? EpollServerSocketChannel.class : NioServerSocketChannel.class)
            .childOption(ChannelOption.TCP_NODELAY, true)
            .childOption(ChannelOption.ALLOCATOR, PooledByteBufAllocator.DEFAULT)
            .childHandler(new ChannelInitializer<Channel>() {
                @Override
                protected void initChannel(Channel channel) {
                    channel.pipeline().addLast(
                        // true: also consolidate flushes made from other channels' reads (broadcasts)
                        new FlushConsolidationHandler(256, true),
                        new LengthFieldBasedFrameDecoder(ByteOrder.LITTLE_ENDIAN, MAX_FRAME, 4, 4, 0, 0, true),
                        new Session());
                }
            })
            .bind(url.getHost(), url.getPort()).sync().channel();
        int port = ((InetSocketAddress) listener.localAddress()).getPort();
        System.out.println("listening on tcp://" + url.getHost() + ":" + port);
        listener.closeFuture().sync();
    }
}
