using System;

namespace Framewire.Layouts
{
    /// <summary>Frames to bytes, or bytes to frames, in one direction of one connection.</summary>
    internal sealed class FrameCodec
    {
        private readonly FrameFormat _format;
        private readonly Framer _framer;
        private readonly Payload _payload;
        private readonly int _maxMessage;

        public FrameCodec(FrameFormat format, int maxMessage)
        {
            (_format, _maxMessage) = (format, maxMessage);
            _payload = new Payload { HasCompressedFlag = format.HasCompressedFlag, Max = format.MaxPayload(maxMessage) };
            _framer = format.Framing.For(format, _payload.Max);
        }

        /// <summary>Appends one frame. After an exception, the caller removes what was appended.</summary>
        public void Encode(in Frame frame, ITransform transform, ByteBuffer output)
        {
            if ((frame.Id.Main != 0 && !_format.HasId) || (frame.Id.Sub != 0 && !_format.HasSubId))
            {
                throw SendException.NoField(frame.Id, frame.Id.Main != 0 && !_format.HasId ? "id" : "sub_id");
            }
            FieldValues values = _payload.Values;
            values.Id = frame.Id;
            values.Extras = frame.Extras;
            _payload.Transform = transform;
            _payload.Bytes.Clear();
            Field.WriteAll(_format.Inner, values, _payload.Bytes);
            _payload.Bytes.Append(frame.Body);
            foreach (Step step in _format.Steps)
            {
                step.Apply(_payload);
            }

            int start = output.Length, length = _payload.Bytes.Length;
            if (length > _payload.Max)
            {
                throw SendException.TooLong(length, _maxMessage);
            }
            _framer.Begin(_payload.Bytes, values, output);
            if (_format.FrameChecksum != null)
            {
                values[Role.Checksum] = _format.FrameChecksum.Of(output.Bytes.Slice(start));
            }
            Field.WriteAll(_format.Trailer, values, output);
            _framer.Finish(output, start);
            int excess = output.Length - start - _format.MaxFrame;
            if (excess > 0)
            {
                throw SendException.TooLong(length, Math.Max(0, length - excess));
            }
        }

        /// <summary>Takes the first frame out of <paramref name="input"/>, if it is whole. Its body lasts until the next call.</summary>
        public bool Decode(ByteBuffer input, ITransform transform, ref Frame frame)
        {
            FieldValues values = _payload.Values;
            if (!_framer.Measure(input, values, out Extent extent))
            {
                return false;
            }
            Field.ReadAll(_format.Trailer, input.Data, extent.Trailer, extent.End, values);
            _format.FrameChecksum?.Verify(input.Bytes.Slice(0, extent.Trailer - input.Start), values);

            _payload.Transform = transform;
            _payload.Bytes.Clear();
            _payload.Bytes.Append(input.Data, extent.Payload, extent.PayloadEnd - extent.Payload);
            for (int i = _format.Steps.Length - 1; i >= 0; i--)
            {
                _format.Steps[i].Undo(_payload);
            }
            ByteBuffer body = _payload.Bytes;
            body.Start = Field.ReadAll(_format.Inner, body.Data, body.Start, body.End, values);
            if (body.Length > _maxMessage)
            {
                throw Violation.BodyTooLong(body.Length, _maxMessage);
            }
            input.Consume(extent.End - input.Start);
            frame.Kind = Kind.Message;
            frame.Id = values.Id;
            frame.Extras = values.Extras;
            frame.Body = body.Bytes;
            return true;
        }
    }
}
